<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="0" classificationMax="0.8">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0">
          <item value="0" color="#faf8fd" alpha="255" label="0" />
          <item value="0.2" color="#cbc6e2" alpha="255" label="0.2" />
          <item value="0.4" color="#948cc3" alpha="255" label="0.4" />
          <item value="0.6" color="#6a48a0" alpha="255" label="0.6" />
          <item value="0.8" color="#3f007d" alpha="255" label="0.8" />
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>