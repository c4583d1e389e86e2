<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#fffad6" alpha="255" label="very low: slope under 0.17°" />
        <paletteEntry value="2" color="#fccf74" alpha="255" label="low: slope 0.17° to 0.42°" />
        <paletteEntry value="3" color="#fa923a" alpha="255" label="moderate: slope 0.42° to 1.7°, or liquefied to 0.5 m" />
        <paletteEntry value="4" color="#d03423" alpha="255" label="high: slope 1.7° to 5.09°, or liquefied to 2 m" />
        <paletteEntry value="5" color="#700826" alpha="255" label="very high: slope from 5.09°, or liquefied to 4 m" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>