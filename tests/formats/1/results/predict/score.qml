<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="0.0655564" classificationMax="3.37903">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0">
          <item value="0.0655564" color="#fffad6" alpha="255" label="0.066" />
          <item value="0.17807" color="#fccf74" alpha="255" label="0.18" />
          <item value="0.460548" color="#fa923a" alpha="255" label="0.46" />
          <item value="1.21727" color="#d03423" alpha="255" label="1.2" />
          <item value="3.37903" color="#700826" alpha="255" label="3.4" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>